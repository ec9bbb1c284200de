"""From a summary to an answer: estimate, intervals, efficiency, misfit, drift."""
