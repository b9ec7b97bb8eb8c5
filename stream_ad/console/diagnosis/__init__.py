"""What an engineer looks at to judge an alarm: its sensors over time, against each other, and on other assets."""
