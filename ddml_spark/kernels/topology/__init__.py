"""What the links around two pages say about a link between them, in bounded work for each source."""
