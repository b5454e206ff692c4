"""Result folders, leases, checkpoints and the journal."""
