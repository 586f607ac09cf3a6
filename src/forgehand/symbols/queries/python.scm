(function_definition) @function
(class_definition) @type
(module (expression_statement (assignment left: (identifier)) @value))
(class_definition (block (expression_statement (assignment left: (identifier)) @value)))
