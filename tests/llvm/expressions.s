// Snippets for `cargo xtask compare`. Each `// ---` line starts one, with its name and any llvm-mc flags.
// --- precedence
.quad 1+2<<3, 1|2+3, 6&3*2, 1<2==-1, 5!2, 7^1-1, 1&&0||2, -8>>1, -7/2, -7%2, 1<>2, 3>=3, 1<<64, 1<<65
.quad ~0, !5, !0, +4, - -3, [1+2]*3, 2*(3+4), 1<=0, 0-1>0
// --- literals
.quad 0x7f, 0X7F, 017, 0b11, 0B11, 12u, 12UL, 12ull, 0x10L, 18446744073709551615, 1.5, 1e3, .5, 0x1.8p1
.byte 'a', '\n', '\'', '\\', '"', ';', '\0', ' '
// --- refused character beyond ASCII in quotes
.byte 'ab'
// --- forward references
.long later, later*2, (later-1)/3, 3-later, !later
.short half
later = 40
half = later / 2
// --- padded operands and local labels, as compilers write them
.data
.La: .byte 1                            ; one
.byte 2                                 // two
.byte 3                                 + 4 ; seven
.byte 8                    /* a */      / 2, 5                                  , 6
.Lb: .long .Lc-.La                      ; ahead
.long .Lb-.La                           + 2
.uleb128 .Lc-.Lb                        ; ahead
.long .Lb - .La, .Lc-.Lc, .Lb-1-.La, .Lc-., .Lconstant-1
.Lconstant = 9
.long .Lconstant-1, .Lconstant          ; known
.p2align 8
.Lc: .text
.Ld: s_mov_b32 s0, .Lb-.La              ; a literal
s_branch .Ld                            ; back
// --- label differences
a: .long 0
b: .long b-a, c-a, (c-b)*2, c-a+b-a, -(a-c), a-c, (c-a)>>2, a-a
.p2align 5
c: .long c-b, .-a
.if c-c == 0
.byte 1
.endif
// --- differences through aliases
a: .zero 8
b:
x = b + 4
y = x - a
z = y * 2
.long x-a, y, z, x, x+1
.globl x
// --- refused comparison of addresses
a: .if a == a
.endif
// --- refused difference of an undefined symbol
.long u-u
// --- numeric labels
1: .long 1f-1b, 2f-1b
1: .long 1b, 1f, 0f
2:
0: 1: .long 0b-2b, 0b
10: .quad 10b+4
// --- reassignment
x = 1
.long x
x = x + 1
.long x, y
y = 5
.long y
y = 6
a: .long 0
p = a
.long p
p = p + 4
.long p
.globl p
.set p, p + 4
.long p
// --- a variable that becomes a label
x = 1
.long x
x: .long x
// --- variable used before both of its values
.long v
v = a
.long v
v = b
a: .long 0
b: .long v
// --- variable of a variable that changes
a = b
b = 1
.long a
b = 2
.long a
c = d + 1
d = 3
e = c
d = 4
.long c, e
// --- position
.long 0
. = . + 4
. = 16
a: . = a + 8
.org 32, 0xaa
.org a + 32
.long . - a
// --- refused label redefined
a:
a:
// --- refused equiv
.equiv a, 1
.equiv a, 2
// --- refused set after equiv
.equiv a, 1
a = 2
// --- refused label then set
a:
a = 1
// --- refused cycle
a = b
b = a
.long a
// --- refused division by zero
.long 1/0
// --- unused division by zero
a = 1/0
a = 2
// --- refused product of addresses
a: .long a*2
// --- refused out of range
.byte 256
// --- range edges
.byte -128, 255
.short -32768, 65535
.long -2147483648, 4294967295
// --- names
"a b": .long "a b", "c\"d", a$b, a.b, $x, a?b, .a, .5a, "1"
a$b: "q" = 3
.globl "x y", $x
// --- names with at signs
"a@b": .long 0
c@d: .long 0
.globl c@d
// --- modifiers
.long u@abs32@lo, u@abs32@hi+4, u@rel32@lo-4, u@REL32@HI, u@gotpcrel, (u+4)@abs32@lo, "u"@abs32@lo
.quad u@abs64, u@rel64
l: .long l@abs32@lo+8, l@gotpcrel32@hi
.long u @abs32@lo
// --- modifier on a variable
v = u
.long v@abs32@lo
w = l + 4
.long w@abs32@hi
l:
// --- refused variable with a modifier
m = u@abs32@lo
// --- relative to here
.globl g
g: l: .long u-., u-l+4, g-., d-.
.quad u-.
.data
.long 0
d: .long l-., l-d
// --- refused difference across sections
a: .data
b: .text
.long a-b
// --- comments
.long 1 ; one
.long 2 // two
.long /* three */ 3 /* and
more */ + 1
# four
  # five
a: # six
/* x */ .long 7
# 12 "other.s"
.long 8
