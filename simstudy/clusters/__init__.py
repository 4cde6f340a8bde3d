"""Where replications run: in this process, on local workers or in a job queue."""
