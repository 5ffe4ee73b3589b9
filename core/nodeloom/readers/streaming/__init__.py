"""Reading edge tables that are too large for memory.

`streams` takes a sample of each file, from which the recipe is guessed as for any table. `batches`
follows that recipe a batch of rows at a time, `spool` numbers the ends and writes the rows to
scratch files, and `merging` merges the duplicates there.
"""
