"""Health advice, in this project's words. Each standard's categories take the step that fits them."""

NORMAL = "Outdoor activity is fine for everyone."
AWARE = (
    "Outdoor activity is fine for most. Anyone who reacts strongly to pollution should ease off if "
    "symptoms begin."
)
SENSITIVE = (
    "Children, older people, pregnant women and anyone with heart or lung disease should keep hard outdoor "
    "exercise short, and have their medicine at hand."
)
EVERYONE = (
    "Move children's play and sport indoors. Older people, pregnant women and anyone with heart or "
    "lung disease "
    "should avoid exertion outdoors, and everyone else should cut it down."
)
INDOORS = (
    "Children, older people, pregnant women and anyone with heart or lung disease should stay indoors. "
    "Everyone else should avoid exertion outdoors."
)
EMERGENCY = (
    "Everyone should stay indoors with the windows shut, and filter the air if they can. "
    "Get medical help for chest pain or trouble breathing."
)
