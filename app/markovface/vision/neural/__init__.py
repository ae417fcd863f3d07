"""The two pretrained networks: their files, and the graphs that OpenVINO runs."""
