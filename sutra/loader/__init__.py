"""Reading a program and the data that it declares. No other stage opens a file."""
