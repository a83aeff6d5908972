#!/usr/bin/env python3
from meshsite.cli import main

if __name__ == "__main__":
    main()
