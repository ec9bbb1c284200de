"""The sequential estimators of Diebolt and Celeux (1991), section 4: one module each."""
