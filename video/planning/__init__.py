"""An `Analysis` and `Wishes` -> a `CutList`. Pure arrays: no decoding and no torch."""
