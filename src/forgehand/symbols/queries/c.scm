(function_definition) @function
(preproc_function_def) @function
(struct_specifier body: (_)) @type
(union_specifier body: (_)) @type
(enum_specifier body: (_)) @type
(type_definition) @type
(preproc_def) @value
(enumerator) @value
(field_declaration) @value
(declaration) @value
