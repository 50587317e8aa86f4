"""The spiking back end: `snap`, decided by a simulated mushroom body."""
