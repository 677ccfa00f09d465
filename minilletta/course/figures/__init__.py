"""The drawing chores of the labs, one module for each topic."""
