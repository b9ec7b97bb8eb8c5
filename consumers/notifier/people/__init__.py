"""Messages to people by e-mail, chat and push: who is told of what, when, and in which words."""
