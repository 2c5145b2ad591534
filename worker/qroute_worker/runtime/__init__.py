"""The RQ worker: it claims a job, keeps its lease, runs the engine and stores the outcome."""
