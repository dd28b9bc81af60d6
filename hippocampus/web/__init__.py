"""The web app of `hippocampus ui`: thin pages over the calls that the commands make."""
