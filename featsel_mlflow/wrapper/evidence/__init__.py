"""What a finished search shows of each column: its worth, whether that is luck, and why it stayed or went."""
