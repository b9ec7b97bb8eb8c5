"""Opens a file as a `Table` of cells, with a module for each format. `opening.open_table` chooses among them."""
