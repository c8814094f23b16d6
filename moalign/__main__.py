"""`python -m moalign`."""

from moalign.app.cli import main

if __name__ == "__main__":
    main()
