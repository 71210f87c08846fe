"""The built-in trainers. Each is a plug-in, and none imports another."""
