"""The store as files for other programs: an Obsidian vault, and a spreadsheet."""
