"""One module for each other system, run by that system's own interpreter.

Their packages are not installed beside ours, so adapters reach them through `import_module`.
"""
