package pattern

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode/utf8"
)

// All tenants share the router, so these bound what one template costs to parse, to store and to match.
const (
	maxInstructions = 600
	// maxSteps bounds a template's instructions times the bytes that it is matched against.
	maxSteps = 1 << 18
	// maxRanges is for all character classes together. \pL has about 700.
	maxRanges         = 4096
	maxUnicodeClasses = 16
	maxFolded         = 1 << 16
)

var (
	ignoresCase = regexp.MustCompile(`\(\?[imsU-]*i`)
	rangeEnd    = regexp.MustCompile(`-(?:\\x\{([[:xdigit:]]+)\}|([^[:ascii:]]))`)
)

// Cost is the size of the pattern's program, which is 0 if it has no variable.
func (p *Pattern) Cost() int { return p.instructions }

// Steps bounds the work of matching the path.
func (p *Pattern) Steps(path string) int {
	if rest := len(path) - len(p.literal); rest <= p.reach {
		return rest * p.instructions
	}
	return 0
}

// checkText refuses what would be slow to parse, and so errs on the side of counting too much.
func checkText(text string) error {
	if strings.Count(text, `\p`)+strings.Count(text, `\P`) > maxUnicodeClasses {
		return fmt.Errorf("it has more than %d Unicode classes", maxUnicodeClasses)
	}
	if !ignoresCase.MatchString(text) {
		return nil
	}
	// The parser folds the case of a range one character at a time.
	var folded int64
	for _, end := range rangeEnd.FindAllStringSubmatch(text, -1) {
		last, _ := utf8.DecodeRuneInString(end[2])
		code := int64(last)
		if end[1] != "" {
			code, _ = strconv.ParseInt(end[1], 16, 32)
		}
		folded += code
	}
	if folded > maxFolded {
		return fmt.Errorf("it ignores case, and the ends of its ranges beyond ASCII add up to more than %d", maxFolded)
	}
	return nil
}

// compile also returns the size of the expression's program.
func compile(source string) (compiled *regexp.Regexp, instructions int, err error) {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, 0, err
	}
	instructions, ranges := measure(tree)
	if instructions > maxInstructions {
		return nil, 0, fmt.Errorf("its expressions need more than %d instructions", maxInstructions)
	}
	if ranges > maxRanges {
		return nil, 0, fmt.Errorf("its character classes have more than %d ranges", maxRanges)
	}
	compiled, err = regexp.Compile(source)
	return compiled, instructions, err
}

// measure estimates the size of an expression's program without building it. Repeats share a class's ranges.
func measure(tree *syntax.Regexp) (instructions, ranges int) {
	for _, sub := range tree.Sub {
		i, r := measure(sub)
		instructions += i
		ranges += r
	}
	switch tree.Op {
	case syntax.OpLiteral:
		instructions = len(tree.Rune)
	case syntax.OpCharClass:
		instructions, ranges = 1, len(tree.Rune)/2
	case syntax.OpConcat:
	case syntax.OpAlternate:
		instructions += len(tree.Sub) - 1
	case syntax.OpCapture, syntax.OpStar:
		instructions += 2
	case syntax.OpRepeat:
		instructions = instructions*max(tree.Min, tree.Max, 1) + max(tree.Max-tree.Min, 1)
	default:
		instructions++
	}
	return instructions, ranges
}
