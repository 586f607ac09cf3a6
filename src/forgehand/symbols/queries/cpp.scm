; Adds to c.scm.
(class_specifier body: (_)) @type
(alias_declaration) @type
