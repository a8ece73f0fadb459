"""Controls and results shared by the pages that predict an outcome."""
