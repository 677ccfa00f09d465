"""Other answers to the exercises, with which test_exercises.py tests the checks themselves.

A module is named like its checks' module. RIGHT maps each id to a correct answer that is written
differently from the solution. WRONG maps it to three or more plausible wrong ones, each with a
phrase that its feedback must contain.
"""
