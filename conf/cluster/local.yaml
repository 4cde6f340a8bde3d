# Worker processes on this machine, one a core (the default)
kind: local
