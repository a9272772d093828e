"""The linker: joins memories to the conversations that wrote and loaded them. It knows no vendor.

mentions (who holds a memory's key or text) -> writers and loads -> overlap (the words that a
memory shares with each earlier passage) -> sources -> association (what the victims share).
"""
