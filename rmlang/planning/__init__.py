"""Planning from samples: extended value iteration, with a backup for each shape of set."""
