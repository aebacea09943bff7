"""What is kept on disk: the files of an evaluation and of a run, and how they are written."""
