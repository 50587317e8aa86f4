"""What every tier uses: arrays, hashes, the disk cache, locks and progress bars."""
