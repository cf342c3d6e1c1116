"""dsh's file tools on the editor's text. Not imported until one of them is called."""
