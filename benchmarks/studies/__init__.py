"""Long studies of accuracy, coverage and reliability."""
