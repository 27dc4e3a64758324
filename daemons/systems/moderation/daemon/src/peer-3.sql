-- Format 3. What a moderator, or its delegate, stamps on each publisher's messages.
CREATE TABLE ratings (grp TEXT, publisher TEXT, rating INTEGER NOT NULL, PRIMARY KEY (grp, publisher));
