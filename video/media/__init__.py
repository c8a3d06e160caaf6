"""Reading and writing streams: the source, its picture and sound, and the encoder."""
