<?php

// Compiles the runtime's own scripts into the cache while the pod waits for a function, so that a cold start need not.

declare(strict_types=1);

foreach (array_diff(glob(__DIR__ . '/*.php'), [__FILE__, __DIR__ . '/lint.php']) as $script) {
    opcache_compile_file($script);
}
