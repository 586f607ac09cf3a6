(function_declaration) @function
(method_declaration) @function
(method_elem) @function
(type_spec) @type
(type_alias) @type
(const_spec) @value
(var_spec) @value
(field_declaration) @value
