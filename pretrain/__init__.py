"""The scorer network, its checkpoint, and Stage 1. Nothing here sees a label."""
