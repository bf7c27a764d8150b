"""What the packages above the codec share. Any of them may import these modules, and users may not."""
