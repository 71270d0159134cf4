"""What a run keeps on disk. Its modules are imported one by one, as only `run_folder` needs Gymnasium."""
