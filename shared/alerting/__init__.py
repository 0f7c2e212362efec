"""What a rule watches, and when its episodes open and close. The live service and the replay share it."""
