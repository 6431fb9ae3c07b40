"""What the action plugins share. It only carries: every decision is made in the native program."""
