"""What an instructor uses: the class's board and report, polls, and pages to print."""
