(method) @function
(singleton_method) @function
(class) @type
(module) @type
(assignment left: (constant)) @value
