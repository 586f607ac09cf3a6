(function_declaration) @function
(generator_function_declaration) @function
(method_definition) @function
(class_declaration) @type
(field_definition) @value
(variable_declarator) @value
(pair) @member
