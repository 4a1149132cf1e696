"""The published protocol: tasks, trials and the runner that joins them."""
