"""What pretrained encoders need to run, shared by `vectorize --method bert` and the neural kinds."""
