# This process alone, for debugging
kind: serial
