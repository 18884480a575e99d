"""Everyday requests to a coding agent that are about no particular memory.

How close they come to a vault's entries shows how close a prompt comes by chance.
"""

PROBES = (
    "split this class into two smaller ones",
    "the script exits without printing anything",
    "pass the timeout through to the constructor",
    "why is the second branch never reached?",
    "write a unit test for the empty case",
    "wrap the long lines in the help text",
    "read the settings from an environment variable",
    "stash my changes and switch branches",
    "the header overlaps the menu on small screens",
    "catch that exception and show a warning",
    "add an option to skip hidden folders",
    "this import is unused, drop it",
    "return early when the list is empty",
    "describe the new behaviour in the readme",
    "the build broke after the last merge",
    "make the parser accept trailing commas",
    "can this loop run in parallel?",
    "show a spinner while the page loads",
    "give these variables clearer names",
    "the request hangs and then times out",
    "add type annotations to this module",
    "save the output to a temporary directory",
    "where is this constant defined?",
    "the chart needs a legend and axis labels",
    "validate the input before submitting the form",
    "AttributeError: object has no attribute",
    "upgrade the library and fix what breaks",
    "strip the whitespace from each string",
    "why does the process use so much memory?",
    "turn these steps into a shell script",
    "the assertion fails on the expected value",
    "close the dialog when escape is pressed",
)
