"""What may ship: one value from one pure function, which every command and page reads and none adds to."""
