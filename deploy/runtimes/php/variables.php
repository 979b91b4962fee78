<?php

// Puts the function's variables into the superglobals. PHP has left out those with a dot in the name.

declare(strict_types=1);

namespace Fission;

(static function (): void {
    foreach (VARIABLES as $name => $value) {
        $_ENV[$name] = $value;
        // For a name such as REQUEST_METHOD, getenv gives the request's value.
        $_SERVER[$name] = getenv((string) $name);
    }
    for ($i = 0; isset($_SERVER["FISSION_VARIABLES_$i"]); $i++) {
        unset($_SERVER["FISSION_VARIABLES_$i"], $_ENV["FISSION_VARIABLES_$i"]);
    }
})();
